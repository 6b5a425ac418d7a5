"""The marker files of optical stages. `xrapp.formats.marker_files` is the way in."""
