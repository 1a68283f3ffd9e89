"""What every layer must keep: its config, masks, states, shapes and the settings of its weights."""

FAMILY = "keeping"
