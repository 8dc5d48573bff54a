"""Whether a run's logs are to be kept, and why a receipt has none. No I/O."""

from datetime import datetime

from runreceipt.formats import durations
from runreceipt.history.options import Options
from runreceipt.model.receipt import Phase, RunReceipt
from runreceipt.rules.settings.definitions import flag


def opted_out(receipt: RunReceipt) -> bool:
    return any(chosen.name == "keep-logs" and not flag(chosen.value) for chosen in receipt.status.settings)


def why_no_logs(receipt: RunReceipt, options: Options, now: datetime) -> str:
    status = receipt.status
    if not status.job_uid:
        return "It has no log, because no Job of it is known."
    if receipt.final and not status.attempts and status.started_at is None:
        return "It has no log, because none of its containers was seen to start."
    if status.phase == Phase.SUCCEEDED and not status.cause:
        return "It succeeded. Only the logs of containers that failed or were stopped are kept."
    if not options.keep_logs:
        return "No logs are kept, because the chart value history.logs.enabled is false."
    if opted_out(receipt):
        return "No log was kept, because its setting keep-logs is false."
    if not receipt.final:
        return "None of its containers has failed so far. `kubectl logs` shows what a running one prints."
    if status.finished_at and status.finished_at < now - options.keep.detail:
        return f"Logs are kept for {durations.show(options.keep.detail)}, and this run is older."
    return (
        "No log was kept. Either no container of it ran and failed, or its pod was gone before the history service"
        " could read it, or the log was dropped early for lack of disk space."
    )
