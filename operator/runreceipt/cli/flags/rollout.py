"""The commands that check CronJobs, look ahead at their slots, and opt them in to the guard."""

from datetime import timedelta

from runreceipt.cli.flags.common import (
    ALL,
    CRONJOBS,
    SELECTOR,
    Command,
    argument,
    checked,
    output,
    positional,
    switch,
    word,
)
from runreceipt.formats import durations

LONGEST_PLAN = timedelta(days=366)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split() or [text]


def _span(text: str) -> timedelta:
    span = durations.parse(text)
    if not timedelta() < span <= LONGEST_PLAN:
        raise ValueError(f"{text!r} is not between 1s and the limit of {LONGEST_PLAN.days}d")
    return span


_FILES = (
    argument("-f", "--filename", action="extend", nargs="+", help="files, directories, or - for stdin"),
    switch("-R", "--recursive", help="read directories to any depth"),
    argument("--controller-time-zone", metavar="ZONE", help="the zone of CronJobs that set no timeZone"),
)

COMMANDS = {
    "plan": Command(
        "plan",
        "Show the coming slots with their spreads and freezes applied, and the busiest minutes.",
        (
            *(CRONJOBS, ALL, SELECTOR, output("wide", "json", "yaml")),
            argument("--for", dest="span", type=checked(_span), default="24h", help="how far to look ahead (24h)"),
            *_FILES,
        ),
        ("plan -A --for 24h", "plan -f manifests/ -R --for 7d"),
        ("cronjobs",),
    ),
    "guard": Command(
        "guard",
        "Opt CronJobs, or with -n alone a whole namespace, in to locks and the sidecar.",
        (
            *(positional("CRONJOB", "the CronJobs to guard"), SELECTOR),
            switch("--dry-run", help="show what would change, which runs would have waited, and if pods are accepted"),
            switch("--force", help="go ahead even if the cluster would refuse the guarded pods"),
        ),
        ("guard publish-feed --dry-run", "guard -n news"),
        ("cronjobs",),
    ),
    "unguard": Command(
        "unguard",
        "Opt CronJobs, or with -n alone a whole namespace, out of the guard again.",
        (
            *(positional("CRONJOB", "the CronJobs to stop guarding"), SELECTOR),
            switch("--dry-run", help="show what would change"),
        ),
        ("unguard publish-feed", "unguard -n news --dry-run"),
        ("cronjobs",),
    ),
    "audit": Command(
        "audit",
        "Find risky CronJobs in a cluster or in files. Exits 0 when clean, 1 on findings, 2 on an error.",
        (
            *(CRONJOBS, ALL, SELECTOR, output("wide", "json", "yaml")),
            *_FILES,
            argument("--check", action="extend", type=_words, metavar="CHECKS", help="only these checks, in full"),
            argument(
                "--fail-on",
                action="extend",
                type=_words,
                metavar="WHAT",
                help="what exits 1: a severity and above (error, warning, info), checks by name, default, or never",
            ),
            argument(
                "--group-by",
                type=word,
                choices=("check", "cronjob"),
                help="by default, by check when more than five objects have findings",
            ),
        ),
        ("audit -A", "audit -f manifests/ -R --fail-on warning", "audit -A --check crowded-slot"),
        ("cronjobs",),
    ),
}
