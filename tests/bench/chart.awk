# Draws a bar chart as SVG. Each line of input is one bar: connections, server, value and label, with tabs between.
BEGIN { FS = "\t" }

{
    group[NR] = $1; server[NR] = $2; value[NR] = $3; label[NR] = $4
    if ($3 > most) most = $3
    if ($1 != group[NR - 1]) groups++
}

END {
    height = 50 + groups * 32 + NR * 22
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 720 %d\" role=\"img\"", height
    print " font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2328\">"
    print "<title>Calls a second, by server and number of connections</title>"
    printf "<rect width=\"720\" height=\"%d\" fill=\"#fff\"/>\n", height
    print "<text x=\"16\" y=\"26\" font-size=\"16\" font-weight=\"bold\">Calls a second</text>"
    y = 34
    for (i = 1; i <= NR; i++) {
        if (group[i] != group[i - 1]) {
            y += 32
            printf "<text x=\"16\" y=\"%d\" font-weight=\"bold\">%d connection%s</text>\n", y - 8, group[i], (group[i] > 1 ? "s" : "")
        }
        width = 520 * value[i] / most
        colour = server[i] == "callwarden" ? "#0969da" : "#afb8c1"
        printf "<text x=\"122\" y=\"%d\" text-anchor=\"end\">%s</text>\n", y + 13, server[i]
        printf "<rect x=\"130\" y=\"%d\" width=\"%.1f\" height=\"17\" fill=\"%s\"/>\n", y, width, colour
        printf "<text x=\"%.1f\" y=\"%d\">%s</text>\n", 136 + width, y + 13, label[i]
        y += 22
    }
    print "</svg>"
}
