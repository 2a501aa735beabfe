# SPDX-License-Identifier: GPL-3.0-or-later
"""All that depends on Ansible's internals. Nothing outside of this folder imports Ansible."""
