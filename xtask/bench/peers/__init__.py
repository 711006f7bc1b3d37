"""The programs that purr is measured against. Each prints one JSON object."""
