from fake_observations import entry
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec import structs

from conformance.report.known_causes_page import fault_in_words, upstream
from conformance.report.markdown_escape import code, fenced, text

HOSTILE = st.lists(
    st.sampled_from(["`", "```", "<b>", "*", "_", "[a](b)", "|", "&amp;", "\\", "a"]), min_size=1
).map("".join)


def inline(markdown):
    (paragraph,) = (
        token for token in MarkdownIt().parse(f"x {markdown}") if token.type == "inline"
    )
    return [(token.type, token.content) for token in paragraph.children]


@given(HOSTILE)
def test_a_users_words_stay_words(words):
    assert inline(text(words)) == [("text", f"x {words}")]
    assert inline(code(words)) == [("text", "x "), ("code_inline", words)]
    (block,) = MarkdownIt().parse(fenced(f"{words}\n```\n{words}", "text"))
    assert block.content == f"{words}\n```\n{words}\n"


def test_a_report_does_not_blame_keras_for_another_project_or_call_a_pull_request_a_report():
    known = entry("jax/onnx", "error")
    ours = structs.replace(known, place="ops/nn.py:pool", mechanism="It pads.")
    theirs = structs.replace(ours, project="jax2onnx", upstream="https://github.com/a/b/pull/1")
    assert fault_in_words(ours) == "`keras/src/ops/nn.py:pool`: It pads."
    assert fault_in_words(theirs) == "It pads. Keras reaches it from `keras/src/ops/nn.py:pool`."
    assert upstream(theirs).startswith("pull request <")
