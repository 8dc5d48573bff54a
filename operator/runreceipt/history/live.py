"""What the service knows from its watches, as opposed to its database. Read it only on the event loop."""

from runreceipt.history.judgements import Judgements
from runreceipt.kube.cache import Cache


class Live:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.judgements = Judgements(cache)

    def team(self, namespace: str, name: str) -> str:
        """The first of the install's team labels that the CronJob has, or else that its namespace has."""
        cronjob = self.cache.cronjob(namespace, name)
        sources = cronjob.metadata.labels if cronjob else {}, self.cache.namespace_labels(namespace)
        return next((labels[key] for labels in sources for key in self.cache.config.team_labels if labels.get(key)), "")
