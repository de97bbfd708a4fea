"""Offline evaluation: a corpus and a plan go in, and runs with their figures come out.

`plans`, `results`, `comparing` and `reports` import no scikit-learn, so a window may use them freely.
`running.evaluate` does the work.
"""
