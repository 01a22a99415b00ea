package main

import data.lib.plan
import data.lib.plan as tf

deny contains sprintf("%s is created", [resource.address]) if some resource in plan.with_action("create")

warn contains sprintf("%d deleted", [count(tf.with_action("delete"))])
