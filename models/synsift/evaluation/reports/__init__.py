"""An evaluation as tables, JSON, CSV or one HTML page. Text from mail stays text in each."""
