"""From troubles to delivered messages, on each database."""

import io
import logging
from datetime import timedelta

import pytest

from runreceipt.history.notify import delivery, destinations, messages, outbox
from runreceipt.history.notify.destinations import Route
from runreceipt.model.receipt import Cause
from runreceipt.rules.troubles.advice import ours
from runreceipt.rules.troubles.trouble import Kind, Severity, Step, Trouble
from tests.support.history import receivers
from tests.support.history.databases import START, receipt

HOSTILE = "<!channel> @everyone <b>x</b> [a](http://a.example) \x1b[2J \u202e `x` =1+1\nBcc: a"


def trouble(cronjob="feed", severity=Severity.WARNING, **fields):
    fields = {"headline": "3 slots in a row failed.", "receipt": None, **fields}
    return Trouble(
        namespace="news", cronjob=cronjob, kind=Kind.FAILING, severity=severity, since=START, closed_by=(), **fields
    )


class Post:
    """Each call is a transaction of its own, as if the service had restarted in between."""

    def __init__(self, shelf):
        self.database = shelf.database

    def look(self, seconds, *troubles, names=("ops",)):
        with self.database.writing() as connection:
            present = [(each, Route(names)) for each in troubles]
            return outbox.record(connection, present, names, START + timedelta(seconds=seconds))

    def take(self, seconds, *, deliver=True):
        with self.database.writing() as connection:
            letter = outbox.take(connection, "ops", START + timedelta(seconds=seconds))
            if letter and deliver:
                outbox.sent(connection, letter)
            return letter and letter.message


@pytest.fixture
def post(shelf):
    return Post(shelf)


def test_a_trouble_is_told_once_after_its_alerts_wait_and_once_when_it_ends(post):
    assert [post.look(seconds, trouble()) for seconds in (0, 59, 60, 63)] == [{}, {}, {"ops": 1}, {"ops": 1}]
    opening = post.take(70)
    assert post.look(100, trouble(severity=Severity.NOTICE)) == post.look(200, trouble()) == {}
    assert post.look(300) == post.look(303) == {"ops": 1}
    assert f"This ends message {opening.id}." in post.take(310).body
    post.look(400, trouble())
    post.look(460, trouble())
    assert post.take(470).id != opening.id


def test_a_short_trouble_and_a_notice_are_not_told(post):
    notice = trouble("other", Severity.NOTICE)
    looks = post.look(0, trouble(), notice), post.look(30, notice), post.look(70, trouble(), notice)
    assert looks == ({}, {}, {})


def test_a_storm_is_one_digest_and_a_repeat_is_the_same_message(post):
    storm = [trouble(f"job-{number}") for number in range(50)]
    for seconds in (0, 5, 60, 65):
        post.look(seconds, *storm[: 50 if seconds else 25])
    assert post.take(70) is None
    digest = post.take(75, deliver=False)
    assert (digest.title, "- and 20 more" in digest.body) == ("CronJobs: 50 troubles began", True)
    post.look(80)
    assert post.take(200) == digest
    assert (post.take(200).title, post.take(200)) == ("CronJobs: 50 troubles ended", None)


def test_a_message_that_is_refused_for_a_day_makes_way_for_the_next(post):
    post.look(0, trouble())
    post.look(60, trouble())
    post.take(70, deliver=False)
    post.look(100)
    assert post.take(86400, deliver=False).tone == "warning"
    assert post.take(86500).tone == "success"


def test_a_destination_that_is_removed_takes_its_messages_along(post):
    post.look(0, trouble())
    assert (post.look(60, trouble()), post.look(63, trouble(), names=())) == ({"ops": 1}, {})


FILE = b"""
Ops: json://127.0.0.1/a
team-a: {url: "json://127.0.0.1/b", namespaces: [a, a-*], default: false}
"""


@pytest.mark.parametrize(
    ("namespace", "notify", "route"),
    [
        ("a", None, Route(("ops",))),
        ("a-prod", "team-a", Route(("team-a",))),
        ("a", "ops,team-a", Route(("ops", "team-a"))),
        ("a", "off", Route(())),
        ("b", "team-a", Route(("ops",), ("team-a",))),
        ("a", "team-a,typo", Route(("ops", "team-a"), ("typo",))),
    ],
)
def test_routing(namespace, notify, route):
    assert destinations.route(destinations.parse(FILE), namespace, notify) == route


@pytest.mark.parametrize(
    "text",
    ["ops: [json://h/hunter2", "json://h/hunter2", "json://h/hunter2: {}", "ops: {json://h/hunter2: 1}", "off: x"],
)
def test_an_error_in_the_file_quotes_no_url(text):
    with pytest.raises(ValueError) as error:
        destinations.parse(text.encode())
    assert "hunter2" not in str(error.value)


def hostile_message():
    failed = receipt(0, "Failed", summary=HOSTILE, cause=Cause(reason="Error", message="hunter2", exit_code=3))
    steps = Step("Resolve it:", ours("news", "resolve", HOSTILE)), Step("Accept it:", ours("news", "ack", "feed"))
    steps = Step("Raise its limit."), *steps
    return messages.opened(trouble(headline=f"Lock {HOSTILE} is stale.", receipt=failed, steps=steps), START)


def test_a_message_has_no_markup_and_no_termination_message():
    text = hostile_message().text
    assert not set("<>@[]`\x1b\u202e") & set(text)
    assert ("hunter2" in text, "://" in text, "\nBcc" in text, "resolve" in text) == (False,) * 4
    assert "(exit code 3)" in text and "\nkubectl receipts ack feed -n news\n" in text
    assert "kubectl receipts explain feed -n news\nRaise its limit.\nAccept it:" in text


def test_a_webhook_a_chat_and_a_mailbox_each_get_the_command_as_it_is():
    message, command = hostile_message(), "kubectl receipts ack feed -n news"
    with receivers.webhook() as hook, receivers.mailbox() as mailbox:
        urls = f"json://{hook.address}/a", f"mmost://{hook.address}/token"
        urls += (f"mailto://{mailbox.address}?from=a@example.org&to=b@example.org&smtp=127.0.0.1&mode=insecure",)
        assert [(delivery.understood(url), delivery.send(url, message)) for url in urls] == [(True, "")] * 3
    (_, plain), (_, chat) = hook.posts
    (mail,) = mailbox.mails
    assert (plain["message"], plain["type"], mail["Subject"]) == (message.text, "warning", message.title)
    assert command in chat["text"].replace("\\", "")
    assert command in mail.get_body(["plain"]).get_content()


def test_a_failed_delivery_is_explained_without_its_url(caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    # As in the service, only the root logger has a handler.
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(printed := io.StringIO())])
    with receivers.webhook() as hook:
        hook.status, url = 429, f"json://{hook.address}/hunter2"
        assert delivery.send(url, hostile_message()) == "it answered with the HTTP status 429"
    assert not delivery.understood("nonsense://hunter2")
    assert "hunter2" not in printed.getvalue()
