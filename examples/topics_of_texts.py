"""Find the topics of a corpus: here, the paragraphs of the language reference that comes with Python."""

from pydoc_data.topics import topics

from sklearn.feature_extraction.text import CountVectorizer

from tagloom import PLSA

texts = sorted({text for page in topics.values() for text in page.split("\n\n") if len(text) > 200})
words = CountVectorizer(stop_words="english", min_df=5, token_pattern=r"\b[a-z]{3,}\b")
plsa = PLSA(12).fit(words.fit_transform(texts))

terms = plsa.top_terms(words.get_feature_names_out(), n=6)
for number, own in enumerate(terms):
    print(number, " ".join(own))

(mixture,) = plsa.transform(words.transform(["The handler catches an exception that was raised."]))
print("The new text is about:", " ".join(terms[mixture.argmax()]))
