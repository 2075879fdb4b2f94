from captiond.streaming.text.word_errors import plain_words, word_errors


def test_case_and_punctuation_are_no_errors():
    assert plain_words("It\u2019s hot, isn't it?") == ["it's", "hot", "isn't", "it"]


def test_chinese_is_counted_by_characters():
    said, heard = plain_words("今天讲DNA的结构。"), plain_words("今天讲 DNA 的结果")
    assert (len(said), word_errors(said, heard)) == (7, 1)
