"""The typed description of a run. Flags, forms, addresses, sweep files and the help all derive from it."""

from goviz.config.parsing import parse_config
from goviz.config.schema import Change, Config

__all__ = ["Change", "Config", "parse_config"]
