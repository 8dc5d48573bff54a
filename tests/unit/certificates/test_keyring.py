import contextlib
import ssl
from datetime import UTC, datetime, timedelta

import pytest

from runreceipt.certificates import keyring, tls
from runreceipt.certificates.keyring import Stage
from runreceipt.model.config import Config

NOW = datetime.now(UTC)
HOSTS = keyring.hosts(Config(advertise="[fd00::7]:9443"))


def settled(now=NOW):
    return keyring.trust_newest(keyring.renewed((), HOSTS, now))


def handshake(generation, ca, name):
    trusting = ssl.create_default_context(cadata=ca)
    trusting.verify_flags |= ssl.VERIFY_X509_STRICT
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = trusting.wrap_bio(down, up, server_hostname=name)
    server = tls.context(generation.certificate, generation.key).wrap_bio(up, down, server_side=True)
    for side in (client, server):
        with contextlib.suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()


def test_a_generation_is_good_for_its_own_names_under_its_own_ca():
    [one], [other] = settled(), settled()
    for name in (one.server_name, "runreceipt.runreceipt-system.svc", "localhost", "127.0.0.1", "fd00::7"):
        handshake(one, one.ca, name)
    for ca, name in ((other.ca, one.server_name), (one.ca, other.server_name)):
        with pytest.raises(ssl.SSLCertVerificationError):
            handshake(one, ca, name)
    with pytest.raises(ValueError, match="do not belong together"):
        tls.context(one.certificate, other.key)


def test_a_new_ca_is_bundled_then_served_and_only_then_is_the_old_one_dropped():
    [old] = first = settled()
    ring = keyring.renewed(first, HOSTS, NOW, asked=True)
    new = ring[-1]
    steps = [ring, ring := keyring.trust_newest(ring), keyring.retire_older(ring)]
    assert [(keyring.serving(step).id, keyring.bundle(step)) for step in steps] == [
        (old.id, old.ca + new.ca),
        (new.id, old.ca + new.ca),
        (new.id, new.ca),
    ]
    assert [one.id for one in steps[-1]] == [old.id, new.id]


def test_over_ten_years_what_is_served_always_has_most_of_a_year_left():
    ring, served = settled(), set()
    for day in range(0, 3650, 5):
        now = NOW + timedelta(days=day)
        ring = keyring.trust_newest(keyring.renewed(keyring.merge(ring, (), now), HOSTS, now))
        assert keyring.serving(ring).expires_at - now > timedelta(days=360)
        assert len(ring) <= 2
        served.add(keyring.serving(ring).id)
    assert len(served) == 10


def test_a_ring_that_has_expired_starts_again():
    later = NOW + keyring.LIFETIME
    [fresh] = keyring.renewed(keyring.merge(settled(), (), later), HOSTS, later)
    assert fresh.expires_at > later


def test_replicas_with_different_names_settle_on_one_generation():
    ring = keyring.renewed(settled(), ["operator.example.com"], NOW)
    assert keyring.renewed(ring, HOSTS, NOW) == keyring.renewed(ring, ["operator.example.com"], NOW) == ring
    assert len(ring) == 2


def test_merging_keeps_every_generation_at_its_furthest_stage():
    pending = keyring.renewed(settled(), HOSTS, NOW, asked=True)
    done = keyring.retire_older(keyring.trust_newest(pending))
    assert (
        keyring.merge(pending, done, NOW) == keyring.merge(done, pending, NOW) == keyring.merge((), done, NOW) == done
    )


def test_a_newcomers_generation_does_not_displace_the_one_in_use():
    remembered, newcomer = settled(), keyring.renewed((), HOSTS, NOW)
    merged = keyring.merge(newcomer, remembered, NOW)
    assert keyring.serving(merged) == remembered[0]
    assert {one.id for one in merged} == {remembered[0].id, newcomer[0].id}


def test_many_rotations_keep_the_ring_small_and_the_generation_in_use():
    ring = first = settled()
    for _ in range(keyring.MOST_KEPT + 5):
        ring = keyring.renewed(ring, HOSTS, NOW, asked=True)
    assert [one.stage for one in ring] == [Stage.TRUSTED] + [Stage.PENDING] * keyring.MOST_KEPT
    assert keyring.serving(ring) == first[0]
