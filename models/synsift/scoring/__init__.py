"""Scoring with a compiled model. Linear and IFS models need numpy alone."""

from synsift.scoring.account import Account
from synsift.scoring.evidence import Evidence
from synsift.scoring.info import ModelInfo
from synsift.scoring.model import Model

__all__ = ["Account", "Evidence", "Model", "ModelInfo"]
