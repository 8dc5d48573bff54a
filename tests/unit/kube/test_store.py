import random

import pytest

from runreceipt.kube.store import FEW, Store
from runreceipt.model.base import Meta
from runreceipt.model.builtin.cluster import Namespace


def thing(name, version, uid="", team="a"):
    return Namespace(metadata=Meta(name=name, uid=uid or name, resource_version=str(version), labels={"team": team}))


def versions(store):
    return {one.name: int(one.metadata.resource_version) for one in store}


@pytest.fixture(params=[False, True], ids=["plain", "packed"])
def store(request):
    return Store(settled=lambda _: request.param, team=lambda one: (one.metadata.labels["team"],))


def test_an_older_copy_replaces_nothing_and_revives_nothing(store):
    store.put(thing("kept", 5))
    store.put(thing("kept", 4))
    store.put(thing("gone", 6))
    store.remove(thing("gone", 7))
    store.put(thing("gone", 6))
    assert versions(store) == {"kept": 5}


def test_a_namesake_is_a_deletion_and_an_addition(store):
    heard = []
    store.put(thing("name", 1, "first"))
    store.listeners.append(lambda old, new: heard.append((old and old.uid, new and new.uid)))
    store.put(thing("name", 2, "second"))
    store.remove(thing("name", 3, "first"))
    assert (heard, versions(store)) == ([("first", None), (None, "second")], {"name": 2})


def test_a_list_keeps_what_was_learned_while_it_was_in_progress(store):
    for name in ("changed", "deleted", "missing"):
        store.put(thing(name, 1))
    store.begin_list()
    store.put(thing("changed", 11))
    store.put(thing("created", 12))
    store.remove(thing("deleted", 13))
    for name in ("changed", "deleted"):
        store.put_listed(thing(name, 9))
    store.sweep({"changed", "deleted"}, "10")
    assert versions(store) == {"changed": 11, "created": 12}


def test_a_list_overrules_higher_versions_from_before_a_restore(store):
    for name in ("changed", "deleted", "created"):
        store.put(thing(name, 900))
    store.remove(thing("deleted", 901))
    store.begin_list()
    for name in ("changed", "deleted"):
        store.put_listed(thing(name, 9))
    store.sweep({"changed", "deleted"}, "10")
    store.put(thing("changed", 11))
    assert versions(store) == {"changed": 11, "deleted": 9}


def test_an_object_that_trips_an_index_changes_nothing(store):
    store.put(thing("name", 1))
    with pytest.raises(KeyError):
        store.put(Namespace(metadata=Meta(name="name", uid="name", resource_version="2")))
    assert store.find("team", "a") == list(store) == [thing("name", 1)]


@pytest.mark.parametrize("seed", range(3))
def test_an_index_finds_what_a_scan_finds(store, seed):
    chance = random.Random(seed)
    for version in range(1, 1500):
        one = thing(f"n{chance.randrange(6 * FEW)}", version, team=chance.choice("aaaabc"))
        (store.remove if chance.random() < version / 1400 else store.put)(one)
        if version % 25 == 0:
            for team in "abc":
                scanned = {one.name for one in store if one.metadata.labels["team"] == team}
                assert sorted(one.name for one in store.find("team", team)) == sorted(scanned)
                assert (team in store.entries("team")) == bool(scanned)
