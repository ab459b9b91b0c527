"""Parameters, run folders, saved models, batches and the command line."""

from evosent.lazy import lazy_names

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {
        "overview": "Overview",
        "parameters": "NonNegativeInt PositiveFloat PositiveInt Share Sources reading_options",
        "run": "Run begin_run show_findings",
    },
)
