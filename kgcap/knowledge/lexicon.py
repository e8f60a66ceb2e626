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

# Their own plurals in a caption, whatever a dictionary allows.
SAME_IN_PLURAL = frozenset(("aircraft", "deer", "elk", "fish", "moose", "rice", "shrimp", "trout"))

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

# Beside these, every Chinese synonym of an English word above, unless it is an object's own name.
OFFENSIVE_CHINESE = frozenset(
    """
    婊子 贱人 妓女 荡妇 娘们 泼妇 白痴 笨蛋 傻子 傻瓜 傻逼 弱智 废物 残废 瘸子 瞎子 聋子 侏儒
    黑鬼 鬼子 洋鬼子 鬼佬 支那 棒子 阿三 蛮子 奴隶 人妖 同性恋 变态 强奸 色狼 性感 丑女 胖子
    屎 吃屎 狗屎 狗屁 走狗
    """.split()  # noqa: SIM905
)

# The Chinese names of classes whose synonyms in ConceptNet are missing, or partly of other senses:
# a bus is no busbar. Other classes take all of their synonyms.
CHINESE_NAMES = {
    "airplane": "飞机",
    "backpack": "背包 双肩包 背囊",
    "baseball glove": "棒球手套",
    "bear": "熊",
    "bench": "长椅 长凳 条凳",
    "book": "书 书本 册子",
    "bus": "公共汽车 公交车 公车 客车 巴士",
    "cat": "猫",
    "couch": "沙发 躺椅",
    "cow": "牛 奶牛",
    "cup": "杯 杯子 茶杯",
    "fork": "叉 叉子",
    "microwave": "微波炉",
    "mirror": "镜 镜子",
    "mouse": "鼠标 滑鼠",
    "orange": "橙 橙子 柳丁 柳橙",
    "person": "人",
    "plate": "盘 盘子 碟",
    "potted plant": "盆栽",
    "remote": "遥控器",
    "sink": "水槽 水池 洗脸台",
    "sports ball": "球 皮球",
    "stop sign": "停车标志",
    "street sign": "路牌",
    "tennis racket": "网球拍 球拍",
    "tie": "领带",
    "toilet": "马桶 厕所",
    "train": "火车 列车",
    "truck": "卡车 货车",
    "wine glass": "酒杯",
}
