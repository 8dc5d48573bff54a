"""`kubectl receipts reattach`."""

from runreceipt.cli.history.service import History
from runreceipt.cli.session import Refusal, Session
from runreceipt.cli.terminal import Span
from runreceipt.history import api
from runreceipt.views.text import when


def run(session: Session) -> int:
    history, name = History(session), session.options.name
    if uid := session.options.uid:
        history.find(api.Reattach(namespace=name, old_uid=uid))
        session.out.print(f"The namespace {name} now has the history of the deleted one, {uid}.")
        return 0
    found = [
        one
        for service in history.services
        for one in history.ask(service, api.ListNamespaces(namespace=name)).namespaces
    ]
    if not any(one.gone_at for one in found):
        raise Refusal(f"history shows you no deleted namespace {name!r}: only cluster-wide readers see those")
    session.out.print(
        f"Everyone who may read the present namespace {name} will see what you attach to it, logs included."
    )
    for one in found:
        if one.gone_at:
            look = session.command("receipts", "history", f"--namespace-uid={one.uid}", namespace=name)
            attach = session.command("receipts", "reattach", name, f"--uid={one.uid}")
            session.out.print("", f"Deleted at {when(one.gone_at, session.now)}. To look at it, and then to attach it:")
            session.out.print(Span(f"  {look}", "cyan"), Span(f"  {attach}", "cyan"))
    return 0
