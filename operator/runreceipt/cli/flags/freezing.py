"""The commands that make, end and list freezes."""

from runreceipt.cli.flags.common import DATA, Command, argument, checked, positional, switch
from runreceipt.formats import durations, moments

# These commands read the selector themselves, and must tell an empty one from none.
_LABELS = argument("-l", "--selector", help="only CronJobs with these labels, such as team=news")
_TIMEOUT = argument(
    "--timeout", type=checked(durations.parse), default="2m", help="how long to wait for the operator (2m)"
)

COMMANDS = {
    "freeze": Command(
        "freeze",
        "Start no guarded run for a time: of some CronJobs, with -n alone of a namespace, or with -A of the cluster.",
        (
            *(positional("CRONJOB", "the CronJobs to freeze"), _LABELS),
            switch("-A", "--all-namespaces", help="every namespace; this makes a ClusterRunFreeze"),
            argument("--for", dest="length", type=checked(durations.parse), help="how long, such as 90m or 2h"),
            argument(
                "--until",
                type=checked(moments.parse),
                help="when it ends: 18:00, '2026-12-24 18:00', or a date, which is included; in the CronJobs' zone",
            ),
            argument("--reason", help="why, for the receipts; asked for on a terminal, required elsewhere"),
            switch("--dry-run", help="show what it would hold"),
            *(_TIMEOUT, DATA),
        ),
        ("freeze -n news --for 2h --reason 'database upgrade'", "freeze -A --until 2026-12-26 --reason holidays"),
        ("cronjobs",),
    ),
    "unfreeze": Command(
        "unfreeze",
        "End a freeze early. Give its name, or what you gave to freeze.",
        (
            *(positional("FREEZE|CRONJOB", "the freezes, or the CronJobs that they name"), _LABELS),
            switch("-A", "--all-namespaces", help="end ClusterRunFreezes, and not a namespace's own"),
            switch("--all", help="every freeze, whatever it holds"),
            *(_TIMEOUT, DATA),
        ),
        ("unfreeze publish-feed", "unfreeze -n news", "unfreeze -A"),
        ("cronjobs",),
    ),
    "freezes": Command(
        "freezes",
        "List the freezes in force, and the next time of each that a policy repeats.",
        (
            switch("-A", "--all-namespaces", help="every namespace"),
            switch("--ended", help="also those that have ended"),
            *(switch("--no-headers", help="leave out the header"), DATA),
        ),
        ("freezes -A",),
    ),
}
