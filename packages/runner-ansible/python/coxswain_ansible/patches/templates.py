# SPDX-License-Identifier: GPL-3.0-or-later
"""Remembers the code that Jinja compiles a template to. Each task would otherwise compile all of its own again."""

from __future__ import annotations

from typing import Any

import jinja2
import jinja2.nodes
from ansible.plugins.loader import filter_loader, test_loader

from ..shared.cache import Cache
from ..shared.version import VERSION
from .wrap import Original, wrap

MAX_SOURCE = 100_000
SETTINGS = (
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "line_statement_prefix",
    "line_comment_prefix",
    "trim_blocks",
    "lstrip_blocks",
    "newline_sequence",
    "keep_trailing_newline",
    "optimized",
    "autoescape",
    "sandboxed",
)


class Templates:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._folds = 0

    def install(self) -> None:
        wrap(jinja2.Environment, "compile", self._compile)
        wrap(jinja2.nodes._FilterTestCommon, "as_const", self._fold)
        # Ansible takes a template that fails to compile for plain text, so a fault here must show at the start.
        jinja2.Environment().from_string("{{ value }}")

    def _compile(self, original: Original, environment: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        is_debugged = getattr(environment, "_debuggable_template_source", False)
        if not isinstance(source, str) or len(source) > MAX_SOURCE or args or kwargs or is_debugged:
            return original(environment, source, *args, **kwargs)
        key = _key_of(environment, source)
        if (code := self._cache.get(key)) is None:
            folds = self._folds
            code = original(environment, source)
            if folds == self._folds:
                self._cache.put(key, code)
        return code

    def _fold(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        """Jinja applies a filter to a constant while it compiles, so the code of `10 | random` holds the result."""
        value = original(*args, **kwargs)
        self._folds += 1
        return value


def _key_of(environment: Any, source: str) -> tuple[object, ...]:
    settings = [type(environment).__qualname__, *(getattr(environment, name) for name in SETTINGS)]
    settings += [environment.finalize is None, *environment.extensions, *filter_loader._extra_dirs]
    settings += test_loader._extra_dirs
    # From 2.19 on, whether backslashes are escaped is no part of the source.
    if VERSION >= (2, 19):
        from ansible._internal._templating._jinja_bits import _TemplateCompileContext

        settings.append(_TemplateCompileContext.current(optional=True))
    return "template", repr(settings), source.encode("utf-8", "surrogatepass")
