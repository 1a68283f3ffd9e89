"""The name of each law, as it stands in an observation and among a finding's references."""

ROWS_ALONE = "each row run alone"
OTHER_ARGUMENTS = "the same model with equivalent arguments"
OTHER_LAYOUT = "the channels_last model, transposed"
MORE_PADDING = "the same input with more masked padding"
SAME_SEED = "the same seed again"
