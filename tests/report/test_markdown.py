from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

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
