inputs = { flag = feature.own.value }
