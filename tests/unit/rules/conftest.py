import pytest

from devtools.simulation.timeline import Timeline
from tests.unit.views import agreement


@pytest.fixture(autouse=True)
def _the_plugin_agrees_in_every_timeline(monkeypatch):
    """Wherever a test of the rules stops the clock, the overview and `explain` must agree with the judgement."""
    until = Timeline.until

    def checked(story, text):
        until(story, text)
        agreement.troubles_of(story)
        return story

    monkeypatch.setattr(Timeline, "until", checked)
