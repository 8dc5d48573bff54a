"""Each command's flags, as data that parsing, help and completion share.

Every invocation imports all of these modules, so they import nothing slow.
"""
