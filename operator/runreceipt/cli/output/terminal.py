"""Moved to runreceipt.cli.terminal."""

from runreceipt.cli.terminal import Span as Span
from runreceipt.cli.terminal import Text as Text
from runreceipt.views.text import plural as plural
