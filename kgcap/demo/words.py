"""The demo's words in Chinese, model-labelled."""

CHINESE = {
    "airplane": "飞机",
    "bicycle": "自行车",
    "bus": "公共汽车",
    "car": "汽车",
    "clock": "时钟",
    "cow": "奶牛",
    "giraffe": "长颈鹿",
    "horse": "马",
    "kite": "风筝",
    "motorcycle": "摩托车",
    "truck": "卡车",
    "umbrella": "雨伞",
    "grass": "草地",
    "sand": "沙滩",
    "snow": "雪地",
    "driving": "行驶",
    "grazing": "吃草",
    "parked": "停放",
    "running": "奔跑",
    "walking": "散步",
    "beside": "旁边",
    "under": "下面",
}

# "A" and the measure word that goes with each thing.
MEASURES = {
    **dict.fromkeys(("bicycle", "bus", "car", "motorcycle", "truck"), "一辆"),
    **dict.fromkeys(("giraffe", "kite"), "一只"),
    "airplane": "一架",
    "clock": "一个",
    "cow": "一头",
    "horse": "一匹",
    "umbrella": "一把",
}
