"""The studies of section 3 of the lurking paper, on any community."""

# Each study's name, and the question that it answers.
STUDIES = {
    "structure": "How is the community connected?",
    "zero-contributors": "Have lurkers ever contributed?",
    "newcomers": "Are lurkers just new?",
    "attachment": "Do lurkers gather round a few active members?",
    "responsiveness": "How often do lurkers respond?",
    "trends": "How does lurking change over time?",
    "topics": "What do lurkers read?",
    "methods": "Which ranking finds the lurkers of the future?",
}
