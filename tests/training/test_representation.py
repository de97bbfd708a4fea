import numpy as np

from synsift.features import Extractor
from synsift.mail import parse
from synsift.settings import PipelineSettings
from synsift.training.pipeline import fit_pipeline


def test_a_rare_word_outweighs_a_common_one_in_the_text_but_not_in_the_headers():
    texts = ["qqham"] * 20 + ["qqcommon"] * 16 + ["qqcommon qqrare"] * 4
    messages = [parse(f"Keywords: {text}\n\n{text}".encode()) for text in texts]
    extractor = Extractor(PipelineSettings())
    fitted = fit_pipeline(extractor.count(messages).matrix(), np.arange(40) >= 20, PipelineSettings())[0]
    weight = {
        name: fitted.weighter_.weights_[fitted.column_map_[key]]
        for key, name in extractor.names(messages).items()
    }
    assert weight["qqrare"] > weight["qqcommon"]
    assert weight["Keywords: qqrare"] < weight["Keywords: qqcommon"]
