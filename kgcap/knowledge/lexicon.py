"""Where detectors' class names and ConceptNet part ways, and what must never be boosted.

These lists are model-labelled.
"""

# What ConceptNet and captions call a class.
ALIASES = {
    "airplane": ("plane",),
    "baseball glove": ("mitt",),
    "bicycle": ("bike",),
    "cell phone": ("cellphone",),
    "couch": ("sofa",),
    "donut": ("doughnut",),
    "eye glasses": ("eyeglasses",),
    "hair drier": ("hair dryer",),
    "mouse": ("computer mouse",),
    "potted plant": ("houseplant",),
    "remote": ("remote control",),
    "sports ball": ("ball",),
    "tennis racket": ("racquet",),
    "tie": ("necktie",),
    "tv": ("television",),
}

# A name whose strongest edges are of another sense keeps only the neighbours that it shares with
# these concepts: a detector's mouse is not found in attics.
SENSES = {
    "mouse": ("computer",),
    "orange": ("fruit", "citrus"),
    "remote": ("television",),
    "tie": ("clothing", "suit", "neckwear"),
}

# Plurals that do not mean several of their singular.
PLURAL_ONLY = frozenset(("clothes", "glasses", "jeans", "pants", "scissors", "shorts", "trunks"))

# Beside these, every relation whose name starts with "Not".
UNWANTED_RELATIONS = frozenset(("Antonym", "DistinctFrom", "ExternalURL"))

# Slurs, then words that would demean, sexualise or guess at whoever is in a photo.
# A phrase that holds one is dropped whole.
OFFENSIVE = frozenset(
    """
    arse ass asshole bastard bimbo bitch blackamoor chinaman chink coolie coon cripple cunt dago
    darkey darkie darky dick dyke fag faggot fuck fucker fucking gook gringo gyp gypsy halfbreed
    homo honky hooker idiot imbecile injun jap jigaboo kaffir kike kraut midget mongoloid moron
    motherfucker mulatto nazi negress negro negroid nigga nigger paki pickaninny prostitute pussy
    raghead rape rapist redneck redskin retard retarded sambo savage shemale shit slave slavery
    slut spastic spic squaw towelhead tranny twat wanker wetback whitey whore wog wop yid

    atheist bisexual dumb gay heterosexual homosexual ignorant lesbian sexy stupid ugly
    """.split()  # noqa: SIM905 (a hundred lines otherwise)
)
