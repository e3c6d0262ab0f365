package main

import "html"

func main() { println(html.EscapeString("<")) }
