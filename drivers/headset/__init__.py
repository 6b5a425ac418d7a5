"""What the drivers of headsets share, whether OpenXR, a browser or an app brings the data."""
