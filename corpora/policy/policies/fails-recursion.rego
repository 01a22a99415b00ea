package main

deny contains msg if some msg in again

again contains msg if some msg in deny
