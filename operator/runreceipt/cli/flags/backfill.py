"""The flags with which `rerun` makes up a range of slots."""

from runreceipt.cli.flags.common import argument, checked, switch
from runreceipt.formats import moments

_MOMENT = checked(moments.parse)

FLAGS = (
    argument(
        "--from",
        dest="first",
        metavar="TIME",
        type=_MOMENT,
        help="make up a range of slots, from this date or time in the CronJob's zone",
    ),
    argument("--to", dest="last", metavar="TIME", type=_MOMENT, help="the end of the range, which is included (now)"),
    switch("--again", help="with --from: also run slots that succeeded, were made up, are a risk or are not known"),
    switch("--dry-run", help="with --from: show which slots would run"),
    switch("--no-wait", help="with --from: return once the backfill has begun"),
    switch("--cancel", help="start no more Jobs for the CronJob's backfills"),
)
