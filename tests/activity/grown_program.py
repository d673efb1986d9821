"""groupwatch as it would be with two more rows in the table of activities, and with all rows in reverse."""

import sys
from importlib.util import find_spec, module_from_spec

END_OF_TABLE = "\n)\n# No network tells these"
ROWS = """
    Activity("browsing", "standing", stationary=True, phrase="looking at the shelves"),
    Activity("stampeding", "running", network="exercise", groups_do="jogging"),
)[::-1]
#"""

spec = find_spec("groupwatch.labels")
source = spec.loader.get_source(spec.name)
assert source.count(END_OF_TABLE) == 1 and spec.name not in sys.modules
sys.modules[spec.name] = module_from_spec(spec)
exec(source.replace(END_OF_TABLE, ROWS), vars(sys.modules[spec.name]))

if __name__ == "__main__":  # training's workers import this too
    from groupwatch.cli import main
    from groupwatch_training import fitting, pipeline, synthetic

    fitting.SSVM_EXAMPLES, fitting.CALIBRATION_EXAMPLES = 200, 200
    pipeline.SYNTHETIC_PER_VIEW = len(synthetic.SCENARIOS)
    sys.exit(main())
