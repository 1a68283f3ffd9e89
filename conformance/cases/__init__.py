"""Case definitions, and what is derived from them: ids, grids, sizes, weights and inputs."""
