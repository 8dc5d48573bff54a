"""The commands that check CronJobs and opt them in to the guard."""

from runreceipt.cli.flags.common import ALL, CRONJOBS, SELECTOR, Command, argument, output, positional, switch, word


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split() or [text]


COMMANDS = {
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
            argument("-f", "--filename", action="extend", nargs="+", help="files, directories, or - for stdin"),
            switch("-R", "--recursive", help="read directories to any depth"),
            argument("--controller-time-zone", metavar="ZONE", help="the zone of CronJobs that set no timeZone"),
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
