import os

from hypothesis import settings

# Many tests start Lanewise, which takes several times as long without its bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")
