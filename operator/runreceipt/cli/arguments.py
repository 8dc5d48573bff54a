"""The commands and their flags, as data that parsing, help and completion share."""

import argparse
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, NoReturn

from runreceipt.formats import durations

# kubectl's own flags, which are handed on to it.
CONNECTION = (
    *("context", "kubeconfig", "cluster", "user", "as", "as-group", "as-uid", "server", "request-timeout", "token"),
    *("certificate-authority", "client-certificate", "client-key", "tls-server-name", "cache-dir"),
    "insecure-skip-tls-verify",
)
SECRET = ("token",)
RESOLUTIONS = ("happened", "not-happened")
# What shared code sees for a command that lacks the flag.
_ABSENT = {"all_namespaces": False, "selector": "", "output": None, "watch": False, "no_headers": False, "names": ()}


class UsageError(Exception):
    pass


class Argument(NamedTuple):
    names: tuple[str, ...]
    options: dict[str, Any]

    @property
    def takes_value(self) -> bool:
        return self.options.get("action") not in ("store_true", "append_const")


class Command(NamedTuple):
    module: str
    summary: str
    arguments: tuple[Argument, ...]
    examples: tuple[str, ...] = ()
    # What its positional arguments name, for completion.
    completes: tuple[str, ...] = ()


def _argument(*names: str, **options: Any) -> Argument:
    return Argument(names, options)


def _word(text: str) -> str:
    return text.strip().lower()


def _checked(read: Callable[[str], Any]) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _instant(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
        if moment.tzinfo:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text!r} is not a time with a zone: write it as 2026-12-24T18:00:00Z")


def _since(text: str) -> datetime | timedelta:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text.strip()):
        return _instant(f"{text.strip()}T00:00Z")
    return _instant(text) if "-" in text.strip()[1:] else durations.parse(text)


def _resolution(text: str) -> str:
    typed = "".join(filter(str.isalpha, text.lower()))
    return next((word for word in RESOLUTIONS if word.replace("-", "") == typed), text)


def _output(*formats: str, default: str | None = None) -> Argument:
    return _argument("-o", "--output", type=_word, choices=formats, default=default, help="the output format")


def _names(metavar: str, text: str, nargs: str = "*") -> Argument:
    return _argument("names", nargs=nargs, metavar=metavar, help=text)


def _switch(*names: str, help: str) -> Argument:
    return _argument(*names, action="store_true", help=help)


NAMESPACE = _argument("-n", "--namespace", type=_word, help="the namespace; by default, the context's")
ALL = _switch("-A", "--all-namespaces", help="every namespace")
SELECTOR = _argument("-l", "--selector", default="", help="only CronJobs with these labels, such as team=news")
WATCH = _switch("-w", "--watch", help="keep showing changes")
SINCE = _argument("--since", type=_checked(_since), help="how far back: 90m, 2d, a UTC date, or 2026-12-24T18:00Z")
CRONJOBS = _names("CRONJOB", "only these CronJobs")
DATA = _output("json", "yaml")
LISTING = (ALL, SELECTOR, _output("wide", "json", "yaml"), WATCH, _switch("--no-headers", help="leave out the header"))
ACTING = (
    _argument("--reason", help="why, for the audit trail; asked for on a terminal, required elsewhere"),
    _argument("--timeout", type=_checked(durations.parse), default="2m", help="how long to wait for the result (2m)"),
    DATA,
)

OVERVIEW = Command(
    "overview",
    "One row per CronJob, trouble first, with a strip of its recent slots.",
    LISTING,
    ("-A", "explain publish-feed -n news"),
)
COMMANDS = {
    "explain": Command(
        "explain",
        "Say what happened, why, and what to run next. With no name, print the decision table.",
        (_names("RECEIPT|CRONJOB", "for a CronJob, the receipt that most needs attention"), ALL, DATA),
        ("explain publish-feed", "explain publish-feed-29968920", "explain"),
        ("cronjobs", "receipts"),
    ),
    "locks": Command("locks", "Show each lock's holder, age, stage and waiters.", LISTING, ("locks -A",)),
    "timeline": Command(
        "timeline",
        "Draw runs, waits and skips on a time axis.",
        (
            *(CRONJOBS, ALL, SELECTOR, SINCE, WATCH, DATA),
            _argument("--html", nargs="?", const="-", metavar="FILE", help="write a self-contained page instead"),
        ),
        ("timeline --since 2h", "timeline -A --html timeline.html"),
        ("cronjobs",),
    ),
    "effects": Command(
        "effects",
        "List side effects, those in doubt first.",
        (CRONJOBS, *LISTING, _switch("--in-doubt", help="only those in doubt")),
        ("effects --in-doubt -A",),
        ("cronjobs",),
    ),
    "ack": Command(
        "ack",
        "Close escalations, which clears their alerts.",
        (
            _names("RECEIPT|CRONJOB", "for a CronJob, all its open escalations"),
            *(_switch("--all", help="every open escalation in the namespace"), ALL, SELECTOR, *ACTING),
        ),
        ("ack publish-feed --reason 'published by hand'", "ack --all -A --reason 'planned outage'"),
        ("cronjobs", "receipts"),
    ),
    "resolve": Command(
        "resolve",
        "Settle a side effect that is in doubt.",
        (
            _argument("key", metavar="KEY", help="the key, or its SideEffect's name"),
            _argument("resolution", type=_resolution, choices=RESOLUTIONS, help="what you found in the outside world"),
            *(_argument("--queue", help="the key's queue, if several have that key"), *ACTING),
        ),
        ("resolve post/d-17 happened --reason 'it is on the site'",),
        ("keys",),
    ),
    "release": Command(
        "release",
        "Print the last log lines of a lock's holder, then stop it.",
        (
            _argument("name", metavar="RECEIPT|CRONJOB|LOCK", help="the holder, its CronJob, or the lock"),
            _switch("--force", help="vouch that its pods have ended, as on a node that is lost"),
            *(_argument("--tail", type=int, default=20, help="how many log lines to print (20)"), *ACTING),
        ),
        ("release rebuild-index --reason 'hung on the database'",),
        ("cronjobs", "receipts"),
    ),
    "rerun": Command(
        "rerun",
        "Start a Job for a slot that did not succeed, under that slot's duplicate key.",
        (
            _argument("name", metavar="RECEIPT|CRONJOB", help="for a CronJob, its latest slot that did not succeed"),
            *(_argument("--slot", type=_checked(_instant), help="which slot of a folded receipt (the last)"), *ACTING),
        ),
        ("rerun publish-feed-29968920 --reason 'the feed is still wanted'",),
        ("cronjobs", "receipts"),
    ),
    "guard": Command(
        "guard",
        "Opt CronJobs, or with -n alone a whole namespace, in to locks and the sidecar.",
        (
            *(_names("CRONJOB", "the CronJobs to guard"), SELECTOR),
            _switch("--dry-run", help="show what would change, and whether the cluster would accept the pods"),
            _switch("--force", help="go ahead even if the cluster would refuse the guarded pods"),
        ),
        ("guard publish-feed --dry-run", "guard -n news"),
        ("cronjobs",),
    ),
    "export": Command(
        "export",
        "Write receipts as JSON lines or CSV, with the spans that retention has removed.",
        (CRONJOBS, ALL, SELECTOR, SINCE, _output("jsonl", "json", "csv", default="jsonl")),
        ("export -A -o csv > receipts.csv",),
        ("cronjobs",),
    ),
    "audit": Command(
        "audit",
        "Find risky CronJobs in a cluster or in files. Exits 0 when clean, 1 on findings, 2 on an error.",
        (
            *(CRONJOBS, ALL, SELECTOR, DATA),
            _argument("-f", "--filename", action="extend", nargs="+", help="files, directories, or - for stdin"),
            _switch("-R", "--recursive", help="read directories to any depth"),
            _argument("--controller-time-zone", metavar="ZONE", help="the zone of CronJobs that set no timeZone"),
        ),
        ("audit -A", "audit -f manifests/ -R"),
        ("cronjobs",),
    ),
    "doctor": Command("doctor", "Check the installation, its webhooks and its certificates.", (DATA,), ("doctor",)),
    "drain": Command(
        "drain",
        "Stop guarding: remove the webhooks, resume one held Job per free lock, delete the other waiters.",
        (
            _argument("--name", type=_word, help="the installation, if there are several; -n gives its namespace"),
            _switch("-y", "--yes", help="do not ask on a terminal"),
        ),
        ("drain",),
    ),
}


def _connection(name: str) -> Argument:
    if name == "insecure-skip-tls-verify":
        return _argument(f"--{name}", dest=name, action="append_const", const="true", help=argparse.SUPPRESS)
    text = {"context": "the kubeconfig context", "kubeconfig": "the kubeconfig file"}.get(name, argparse.SUPPRESS)
    short = ("-s",) if name == "server" else ()
    return _argument(*short, f"--{name}", dest=name, action="append", metavar=name.upper(), help=text)


def arguments_of(command: Command) -> tuple[Argument, ...]:
    return (*command.arguments, NAMESPACE, *map(_connection, CONNECTION))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def split(argv: Sequence[str]) -> tuple[str, list[str]]:
    """The command's name, or "", and the other words. As with kubectl, flags may come before the name."""
    flags = (one for command in (OVERVIEW, *COMMANDS.values()) for one in arguments_of(command))
    valued = {name for flag in flags if flag.takes_value for name in flag.names if name.startswith("-")}
    for index, word in enumerate(argv):
        if not word.startswith("-") and (index == 0 or argv[index - 1] not in valued):
            return _word(word), [*argv[:index], *argv[index + 1 :]]
    return "", list(argv)


def parse(argv: Sequence[str]) -> tuple[Command, argparse.Namespace]:
    name, rest = split(argv)
    if name == "help":
        return parse([*rest, "--help"])
    if name and name not in COMMANDS:
        import difflib

        near = difflib.get_close_matches(name, COMMANDS, 1)
        hint = (
            f"did you mean {near[0]}?" if near else f"for a CronJob or a receipt, run `kubectl receipts explain {name}`"
        )
        raise UsageError(f"there is no command {name!r}: {hint}")
    command = COMMANDS.get(name, OVERVIEW)
    listed = [] if name else ["commands:", *(f"  {word:10}{one.summary}" for word, one in COMMANDS.items()), ""]
    examples = [f"  kubectl receipts {example}" for example in command.examples]
    parser = _Parser(
        prog=f"kubectl receipts {name}".strip(),
        usage=None if name else "%(prog)s [COMMAND] [flags]",
        description=command.summary,
        epilog="\n".join(
            [*listed, "examples:", *examples, "", "kubectl's other connection flags, such as --as, work too."]
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for argument in arguments_of(command):
        parser.add_argument(*argument.names, **argument.options)
    if not name:
        parser.add_argument("--version", action="store_true", help="print the plugin's version")
    # The intermixed parser drops `--`, which a key that starts with a dash needs.
    given = parser.parse_args(rest) if "--" in rest else parser.parse_intermixed_args(rest)
    return command, argparse.Namespace(**_ABSENT | vars(given))
