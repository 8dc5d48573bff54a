"""The commands that check CronJobs and opt them in to the guard."""

from runreceipt.cli.flags.common import ALL, CRONJOBS, DATA, SELECTOR, Command, argument, positional, switch

COMMANDS = {
    "guard": Command(
        "guard",
        "Opt CronJobs, or with -n alone a whole namespace, in to locks and the sidecar.",
        (
            *(positional("CRONJOB", "the CronJobs to guard"), SELECTOR),
            switch("--dry-run", help="show what would change, and whether the cluster would accept the pods"),
            switch("--force", help="go ahead even if the cluster would refuse the guarded pods"),
        ),
        ("guard publish-feed --dry-run", "guard -n news"),
        ("cronjobs",),
    ),
    "audit": Command(
        "audit",
        "Find risky CronJobs in a cluster or in files. Exits 0 when clean, 1 on findings, 2 on an error.",
        (
            *(CRONJOBS, ALL, SELECTOR, DATA),
            argument("-f", "--filename", action="extend", nargs="+", help="files, directories, or - for stdin"),
            switch("-R", "--recursive", help="read directories to any depth"),
            argument("--controller-time-zone", metavar="ZONE", help="the zone of CronJobs that set no timeZone"),
        ),
        ("audit -A", "audit -f manifests/ -R"),
        ("cronjobs",),
    ),
}
