import pytest

from runreceipt.history.logs.masking import MAX_BYTES, MAX_LINES, Masker

MASKER = Masker()
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7made+up/keyA"


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("dial postgres://app:{}@db:5432/x failed", "p@ss:w0rd"),
        ("redis://:{}@cache", "hunter2"),
        ("DB_PASSWORD={} ./run", "hunter2"),
        ('{{"api_key": "{}", "n": 1}}', "two words"),
        ('msg="{{\\"clientSecret\\":\\"{}"}}', "hunter2"),
        ("{{'token': '{}'}}", "hunter2"),
        ("AWS_SECRET_ACCESS_KEY: {}", "made/up+key"),
        ("SECRET_KEY = {}", "hunter2"),
        ("+ mysql --password {} -e", "hunter2"),
        ("> Authorization: {}", "Basic YTpi"),
        ("sent bearer {} to it", "abcdef0123456789abcdef"),
        ("GET /a?X-Amz-Signature={}&b=1", "abc123"),
        ("got {}.", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln"),
        ("as {} in", "AKIA" + "MADEUP0123456789"),
        ("cloning with {} ...", "ghp_" + "a1" * 18),
        ("before\n{}\nafter", f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_LINE}\n-----END RSA PRIVATE KEY-----"),
        ("{}\nafter", f"{KEY_LINE}\nAAA=\n-----END PRIVATE KEY-----"),
        ("killed during {}", f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}"),
    ],
)
def test_a_secret_is_masked_and_its_surroundings_are_not(line, secret):
    assert MASKER.mask(line.format(secret)) == line.format("[masked]")


@pytest.mark.parametrize(
    "line",
    [
        'FATAL: password authentication failed for user "app"',
        'secret "db-credentials" not found',
        "GET https://example.org:8443/a@b took 3 tokens, ünïcode",
        "commit 7f4f3d4a9c0e1b2d3f4a5b6c7d8e9f0a1b2c3d4e of task-runner-0123456789-0123456789",
    ],
)
def test_an_ordinary_line_is_left_alone(line):
    assert MASKER.mask(line) == line


def test_the_admins_patterns_mask_their_groups_or_their_whole_match():
    masker = Masker([r"card (\d+)", r"\b\d{3}-\d{2}-\d{4}\b", r"x*"])
    assert masker.mask("é card 4111 of 000-00-0000") == "é card [masked] of [masked]"
    with pytest.raises(ValueError, match="not an RE2 pattern"):
        Masker([r"(?<=a)b"])


def test_a_log_is_masked_before_it_is_cut():
    tail = MASKER.tail(b"password=" + b"s" * 100 + b" " + b"." * (MAX_BYTES - 50))
    assert (tail.text.startswith("password=[masked] ."), tail.truncated) == (True, False)
    assert MASKER.tail(b"ssss\nnext line\nlast\n", starts_midway=True) == ("next line\nlast\n", True)


def test_the_end_of_a_long_log_is_kept():
    lines = MASKER.tail(b"".join(b"%d\n" % number for number in range(300)))
    assert (lines.text.split(), lines.truncated) == ([str(n) for n in range(300 - MAX_LINES, 300)], True)
    wide = MASKER.tail(("€" * MAX_BYTES).encode() + b"\xff end")
    assert (len(wide.text.encode()) <= MAX_BYTES, wide.text[0], wide.text[-5:]) == (True, "€", "\ufffd end")
