# SPDX-License-Identifier: GPL-3.0-or-later
"""The warm process that has imported Ansible, and forks for each run."""
