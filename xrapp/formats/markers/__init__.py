"""The marker files of optical stages. `xrapp.formats.markers.files` is the way in."""
