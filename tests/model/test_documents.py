"""What `partial_fit` and `transform` take as documents."""

import numpy as np
import pandas as pd
import pyarrow
import pytest

from stream_lda import TopicModel
from stream_lda.articles import Article
from stream_lda.errors import BadArticle
from stream_lda.model.documents import document_batches

TEXTS = ["The bank held its rates.", "The striker scored twice."]
ROWS = [
    {"id": n, "headline": "News", "text": text, "date": "2001-09-09T01:46:40Z"}
    for n, text in enumerate(TEXTS)
]
FRAME = pd.DataFrame(ROWS)


def read(documents, to_learn=True):
    [batch] = document_batches(documents, 10, to_learn)
    return batch


@pytest.mark.parametrize(
    "documents",
    [
        ROWS,
        FRAME,
        FRAME.set_index("id").assign(date=pd.Timestamp(1e9, unit="s")),
        pyarrow.Table.from_pylist(ROWS),
        [Article(str(n), "News", text, 1e9) for n, text in enumerate(TEXTS)],
    ],
)
def test_articles_keep_their_ids_and_dates(documents):
    assert read(documents) == ([f"News\n{text}" for text in TEXTS], ["0", "1"], [1e9, 1e9])


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([*TEXTS, None], dtype="string"),
        pd.DataFrame({"copy": [*TEXTS, None]}),
        np.array([*TEXTS, np.nan], object),
        np.array([*TEXTS, ""])[:, None],
    ],
)
def test_a_column_is_texts(column):
    assert read(column) == ([*TEXTS, ""], None, [None] * 3)


def test_missing_cells_are_empty():
    frame = pd.DataFrame({"title": ["T", None], "body": [None, "B"], "date": [pd.NaT] * 2})
    assert read(frame.convert_dtypes()) == (["T\n", "\nB"], None, [None, None])


def test_tokens_stay_tokens_whatever_they_are_called():
    documents = [["title", "body"], {"title": 2, "body": np.float32(1)}, {}]
    assert read(documents).documents == documents
    assert read(pd.DataFrame({"tokens": [np.array(["a", "a"])]})).documents == [{"a": 2}]


@pytest.mark.parametrize(
    "withheld", [Article("a", retracted=True), {"body": "Secret", "embargoed_until": "2100-01-01"}]
)
def test_a_retracted_or_embargoed_article_has_a_row_but_is_not_learned(withheld):
    documents = [TEXTS[0], withheld]
    assert [len(read(documents, to_learn).documents) for to_learn in (True, False)] == [1, 2]


def test_a_table_with_no_text_is_refused_with_its_columns():
    with pytest.raises(BadArticle, match=r"document 0: .*'milk', 'soda'.*the name 'body'"):
        read(pd.DataFrame({"milk": [1], "soda": [2]}))


def test_the_model_learns_a_frames_rows_and_no_edit():
    edit = ROWS[0] | {"text": "Quite another story about zebras."}
    model = TopicModel(2).partial_fit(pd.DataFrame([*ROWS, edit]))
    assert model.articles_learned == 2
    expected = model.transform([f"News\n{text}" for text in TEXTS])
    np.testing.assert_array_equal(model.transform(FRAME), expected)
    np.testing.assert_array_equal(model.transform(ROWS), expected)
