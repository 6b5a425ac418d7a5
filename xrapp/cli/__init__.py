"""The `xrapp` command, one file a subcommand."""
