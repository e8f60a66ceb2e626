from kgcap.metrics.health import Health, KnowledgeUse, health, knowledge_use

CAPTIONS = [text.split() for text in ("a dog", "a dog", "a man with a", "one two three four five")]


def test_health():
    assert health(CAPTIONS, [["a", "dog"], ["a", "man"]], cut_off=[3]) == Health(
        mean_length=3.25, words_used=9, distinct=0.75, copied=0.5, repeating=0, unfinished=0.5
    )


def test_only_a_repeated_pair_of_words_counts_as_a_repeat():
    captions = ["a man and a man", "a man and a dog", "very very big", "ha ha ha"]
    assert health([text.split() for text in captions], []).repeating == 0.5


def test_only_a_photos_own_objects_and_references_count():
    references = [[["dog"]], [["cat"], ["a"]], [["dog"]], [["man"]]]
    called_up = [{"dog"}, {"dog", "bark"}, {"man"}, set()]
    assert knowledge_use(CAPTIONS, references, called_up) == KnowledgeUse(3, {"dog": 1, "man": 1})
