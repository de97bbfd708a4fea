"""Classification by intuitionistic fuzzy pattern matching (Sidiropoulos et al., 2022).

`kernels`, `measures` and `matcher` need numpy alone and are all that serving imports.
`classifier`, `patterns` and `search` do the learning.
"""
