# SPDX-License-Identifier: GPL-3.0-or-later
"""The warm process that has imported what modules need, and forks for each call of one.

It is apart from the one that has imported Ansible's controller, so that a module sees only what it would in a new
interpreter: its own payload.
"""
