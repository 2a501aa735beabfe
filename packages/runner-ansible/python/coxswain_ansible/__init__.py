# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps the processes of Ansible runs, and keeps Ansible warm between them."""
