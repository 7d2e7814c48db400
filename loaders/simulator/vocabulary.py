"""What the simulated members are called, and what they write about."""

# A topic's name and its first words are also its tags.
_WORDS = {
    "baking": "sourdough pastry oven flour yeast crust knead butter loaf proofing",
    "cycling": "touring gears saddle chain brakes helmet pedal gravel tyre climb",
    "gardening": "compost seedlings pruning soil tomato mulch weeds harvest roses shade",
    "astronomy": "telescope planets nebula eyepiece comet orbit galaxy moon eclipse stars",
    "chess": "openings endgame tactics gambit rook bishop blitz pawn castling puzzle",
    "pottery": "glaze kiln clay wheel stoneware slip trimming bisque mug porcelain",
}
TOPICS = {topic: words.split() for topic, words in _WORDS.items()}
COMMON_WORDS = ["question", "advice", "beginner", "favourite", "weekend", "problem", "idea"]

COLOURS = ["Amber", "Azure", "Cobalt", "Coral", "Indigo", "Jade", "Lilac", "Ochre", "Teal"]
ANIMALS = ["Badger", "Crane", "Gecko", "Heron", "Ibis", "Lemur", "Lynx", "Newt", "Otter", "Wren"]
