"""From a failing cell to a report: shrink, repro, diff and bisect."""
